// The unit interval.
Point(1) = {0, 0, 0, 0.125};
Point(2) = {1, 0, 0, 0.125};
Line(1) = {1, 2};
Physical Point("left") = {1};
Physical Point("right") = {2};
Physical Curve("interval") = {1};
