; A switch toggles all the lamps that are wired to it, and breaks as it does, so a wrong move may be a dead end.
(define (domain lamps)
  (:requirements :adl)
  (:types switch lamp)
  (:predicates (wired ?s - switch ?l - lamp) (lit ?l - lamp) (broken ?s - switch))

  (:action press
    :parameters (?s - switch)
    :precondition (and (not (broken ?s)) (exists (?l - lamp) (wired ?s ?l)))
    :effect (and (broken ?s)
                 (forall (?l - lamp)
                   (and (when (and (wired ?s ?l) (lit ?l)) (not (lit ?l)))
                        (when (and (wired ?s ?l) (not (lit ?l))) (lit ?l)))))))
