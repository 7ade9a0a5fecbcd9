(define (problem some-courier) (:domain courier)
  (:objects
    van1 - van
    bike1 - bike
    parcel1 parcel2 - parcel
    town1 town2 town3 town4 - town)
  (:init
    (at van1 town4)
    (at bike1 town3)
    (road town2 town1)
    (= (distance town2 town1) 5)
    (road town1 town2)
    (= (distance town1 town2) 5)
    (road town3 town1)
    (= (distance town3 town1) 3)
    (road town1 town3)
    (= (distance town1 town3) 3)
    (road town4 town1)
    (= (distance town4 town1) 1)
    (road town1 town4)
    (= (distance town1 town4) 1)
    (at parcel1 town1)
    (at parcel2 town2)
    (= (total-cost) 0))
  (:goal (and
    (at parcel1 town4)
    (at parcel2 town3)))
  (:metric minimize (total-cost)))
