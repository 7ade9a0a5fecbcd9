; A librarian walks from place to place and carries one book at a time to where it belongs.
(define (domain library)
  (:requirements :strips :typing :equality :negative-preconditions)
  (:types book place)
  (:constants desk - place)
  (:predicates (librarian-at ?p - place) (lies ?b - book ?p - place) (carrying ?b - book) (hands-free))

  (:action walk
    :parameters (?from ?to - place)
    :precondition (and (librarian-at ?from) (not (= ?from ?to)))
    :effect (and (not (librarian-at ?from)) (librarian-at ?to)))

  (:action take
    :parameters (?b - book ?p - place)
    :precondition (and (librarian-at ?p) (lies ?b ?p) (hands-free))
    :effect (and (not (lies ?b ?p)) (not (hands-free)) (carrying ?b)))

  (:action shelve
    :parameters (?b - book ?p - place)
    :precondition (and (librarian-at ?p) (carrying ?b))
    :effect (and (not (carrying ?b)) (hands-free) (lies ?b ?p))))
