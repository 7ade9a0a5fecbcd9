(define (problem some-library) (:domain library)
  (:objects
    book1 book2 book3 - book
    shelf1 shelf2 shelf3 - place)
  (:init
    (lies book1 desk)
    (lies book2 desk)
    (lies book3 shelf3)
    (librarian-at desk)
    (hands-free))
  (:goal (and
    (lies book1 shelf1)
    (lies book2 shelf1)
    (lies book3 shelf1))))
