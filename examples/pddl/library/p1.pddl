(define (problem some-library) (:domain library)
  (:objects
    book1 book2 - book
    shelf1 shelf2 - place)
  (:init
    (lies book1 shelf1)
    (lies book2 desk)
    (librarian-at desk)
    (hands-free))
  (:goal (and
    (lies book1 shelf2)
    (lies book2 shelf2))))
