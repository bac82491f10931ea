// The unit square.
SetFactory("OpenCASCADE");
Rectangle(1) = {0, 0, 0, 1, 1};
MeshSize{:} = 0.25;
Physical Curve("bottom") = {1};
Physical Curve("right") = {2};
Physical Curve("top") = {3};
Physical Curve("left") = {4};
Physical Surface("square") = {1};
