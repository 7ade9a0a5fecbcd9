(define (problem some-lamps) (:domain lamps)
  (:objects
    switch1 switch2 switch3 switch4 switch5 - switch
    lamp1 lamp2 lamp3 lamp4 lamp5 - lamp)
  (:init
    (wired switch1 lamp1)
    (wired switch1 lamp2)
    (wired switch1 lamp3)
    (wired switch2 lamp2)
    (wired switch3 lamp3)
    (wired switch3 lamp4)
    (wired switch4 lamp4)
    (wired switch5 lamp5)
    (lit lamp1)
    (lit lamp4)
    (lit lamp5))
  (:goal (and
    (not (lit lamp1))
    (not (lit lamp2))
    (not (lit lamp3))
    (not (lit lamp4))
    (not (lit lamp5)))))
