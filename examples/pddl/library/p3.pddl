(define (problem some-library) (:domain library)
  (:objects
    book1 book2 book3 book4 book5 - book
    shelf1 shelf2 shelf3 - place)
  (:init
    (lies book1 shelf3)
    (lies book2 shelf1)
    (lies book3 shelf1)
    (lies book4 shelf1)
    (lies book5 shelf2)
    (librarian-at desk)
    (hands-free))
  (:goal (and
    (lies book1 shelf2)
    (lies book2 shelf3)
    (lies book3 shelf2)
    (lies book4 shelf2)
    (lies book5 shelf3))))
