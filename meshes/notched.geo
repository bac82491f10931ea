// A plate of 2 by 1 with a V-shaped notch in its top side.
h = 0.25;
Point(1) = {0, 0, 0, h};
Point(2) = {2, 0, 0, h};
Point(3) = {2, 1, 0, h};
Point(4) = {1.15, 1, 0, h};
Point(5) = {1, 0.6, 0, h};
Point(6) = {0.85, 1, 0, h};
Point(7) = {0, 1, 0, h};
For i In {1:7}
  Line(i) = {i, i % 7 + 1};
EndFor
Curve Loop(1) = {1:7};
Plane Surface(1) = {1};
Physical Curve("bottom") = {1};
Physical Curve("right") = {2};
Physical Curve("top") = {3, 6};
Physical Curve("notch") = {4, 5};
Physical Curve("left") = {7};
Physical Surface("plate") = {1};
