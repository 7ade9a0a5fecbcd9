"""Link prediction's logits, and their cross-entropy over all the entities at the cost of those that a query reaches.

    logit(entity) = Σ weight · log(1 + output), summed over the chains, + prior(entity)

An entity that is not reached has only its prior, and the sum over those is the sum over all, less the others.
"""

import math
from typing import NamedTuple

import numpy as np

from agents.nlm.vectors import fill
from agents.tensorlog.graph import Adjacency
from agents.tensorlog.kernels import Chains, Workspace, propagate, reach, read, unpropagate, unread
from agents.tensorlog.lanes import add, get, log, total
from frgr_gym.support.compiled import kernel, lean_kernel


class Examples(NamedTuple):
    """Each array has a row for each training query."""

    queries: np.ndarray  # its row of the attention
    sources: np.ndarray
    answers: np.ndarray
    hidden: np.ndarray  # the two edges of its own fact
    known: np.ndarray  # the start and the end of the edges to all its known answers


class Terms(NamedTuple):
    """What the logits are made of besides the chains' outputs, or the gradient of that."""

    weights: np.ndarray  # (query relations, blocks, LANES)
    priors: np.ndarray  # (query relations, profiles)
    loops: np.ndarray  # (query relations,) added for the query's own entity
    answer_priors: np.ndarray  # (examples,) each answer's prior with its own fact hidden


@lean_kernel
def weigh_outputs(chains: Chains, weights: np.ndarray, query: int, space: Workspace, logits: np.ndarray) -> None:
    """The chains' part of each row's logit."""
    logits[: space.rows[0]] = 0
    for block in range(len(space.memory)):
        memory, counts, answer = space.memory[block], space.counts[block], chains.answer[query, block]
        weight = get(weights[query], block)
        for row in range(counts[-1]):
            logits[row] += total(weight * log(fill(1.0) + read(memory, counts, row, answer, len(counts))))


@kernel
def cross_entropy(
    graph: Adjacency,
    profile_of: np.ndarray,
    profile_sizes: np.ndarray,
    examples: Examples,
    space: Workspace,
    chains: Chains,
    terms: Terms,
    d_chains: Chains,
    d_terms: Terms,
) -> float:
    """The summed loss of each answer against the entities that are no known answer. Adds up its gradient as well."""
    logits, loss = np.empty(len(profile_of), np.float32), 0.0
    # Double precision, since the unreached entities' sum is a difference.
    exp_priors, exp_total, shares = np.empty(len(profile_sizes)), 0.0, 0.0
    d_priors, highest_prior = np.zeros(len(profile_sizes)), 0.0
    for number, query in enumerate(examples.queries):
        priors = terms.priors[query]
        if number == 0 or query != examples.queries[number - 1]:
            highest_prior, exp_total, shares = priors.max(), 0.0, 0.0
            for profile in range(len(priors)):
                exp_priors[profile], d_priors[profile] = math.exp(priors[profile] - highest_prior), 0
                exp_total += exp_priors[profile] * profile_sizes[profile]

        propagate(graph, chains, query, examples.sources[number], examples.hidden[number], space)
        known = graph.targets[examples.known[number, 0] : examples.known[number, 1]]
        for entity in known:
            reach(space, entity)
        rows, right = space.rows[0], space.row_of[examples.answers[number]]
        weigh_outputs(chains, terms.weights, query, space, logits)
        logits[0] += terms.loops[query]
        own, unreached = logits[right] + terms.answer_priors[number], exp_total
        for row in range(rows):
            profile = profile_of[space.reached[row]]
            logits[row] += priors[profile]
            unreached -= exp_priors[profile]
        for entity in known:
            logits[space.row_of[entity]] = -np.inf
        logits[right] = own

        highest = np.float32(highest_prior)
        for row in range(rows):
            highest = max(highest, logits[row])
        scale = math.exp(highest_prior - highest)
        partition = max(unreached, 0.0) * scale + 1e-30
        for row in range(rows):
            logits[row] = math.exp(logits[row] - highest)
            partition += logits[row]
        loss += math.log(partition) + highest - own

        d_logits, share, inverse = logits, scale / partition, np.float32(1 / partition)
        shares += share
        d_terms.answer_priors[number] = d_logits[right] * inverse - 1
        d_logits[right] = 0
        for row in range(rows):
            profile = profile_of[space.reached[row]]
            d_logits[row] *= inverse
            d_priors[profile] += d_logits[row] - share * exp_priors[profile]
        d_logits[right] = d_terms.answer_priors[number]
        d_terms.loops[query] += d_logits[0]
        for block in range(len(space.memory)):
            memory, counts = space.memory[block], space.counts[block]
            answer, d_answer = chains.answer[query, block], d_chains.answer[query, block]
            weight, d_weight = get(terms.weights[query], block), fill(0.0)
            for row in range(counts[-1]):
                output, d_logit = fill(1.0) + read(memory, counts, row, answer, len(counts)), fill(d_logits[row])
                d_weight += d_logit * log(output)
                unread(memory, counts, row, answer, len(counts), d_logit * weight / output, space.d_memory, d_answer)
            add(d_terms.weights[query], block, d_weight)
            unpropagate(graph, chains, query, block, examples.hidden[number], space, d_chains)

        if number + 1 == len(examples.queries) or query != examples.queries[number + 1]:
            for profile in range(len(priors)):
                d_terms.priors[query, profile] += (
                    d_priors[profile] + shares * exp_priors[profile] * profile_sizes[profile]
                )
    return loss
