; Vans and bikes deliver parcels over roads of different lengths. Only a van takes a heavy parcel.
(define (domain courier)
  (:requirements :typing :negative-preconditions :action-costs)
  (:types van bike - vehicle parcel town)
  (:predicates (at ?x - (either vehicle parcel) ?t - town) (aboard ?p - parcel ?v - vehicle)
               (road ?from ?to - town) (heavy ?p - parcel))
  (:functions (distance ?from ?to - town) (total-cost) - number)

  (:action ride
    :parameters (?v - vehicle ?from ?to - town)
    :precondition (and (at ?v ?from) (road ?from ?to))
    :effect (and (not (at ?v ?from)) (at ?v ?to) (increase (total-cost) (distance ?from ?to))))

  (:action load-van
    :parameters (?p - parcel ?v - van ?t - town)
    :precondition (and (at ?p ?t) (at ?v ?t))
    :effect (and (not (at ?p ?t)) (aboard ?p ?v) (increase (total-cost) 2)))

  (:action load-bike
    :parameters (?p - parcel ?b - bike ?t - town)
    :precondition (and (at ?p ?t) (at ?b ?t) (not (heavy ?p)))
    :effect (and (not (at ?p ?t)) (aboard ?p ?b) (increase (total-cost) 1)))

  (:action unload
    :parameters (?p - parcel ?v - vehicle ?t - town)
    :precondition (and (aboard ?p ?v) (at ?v ?t))
    :effect (and (not (aboard ?p ?v)) (at ?p ?t) (increase (total-cost) 1))))
