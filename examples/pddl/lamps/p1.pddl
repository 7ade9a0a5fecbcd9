(define (problem some-lamps) (:domain lamps)
  (:objects
    switch1 switch2 - switch
    lamp1 lamp2 - lamp)
  (:init
    (wired switch1 lamp1)
    (wired switch1 lamp2)
    (wired switch2 lamp2)
    (lit lamp2))
  (:goal (and
    (not (lit lamp1))
    (not (lit lamp2)))))
