// The unit cube, in 27 hexahedra.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 1, 1};
Transfinite Curve{:} = 4;
Transfinite Surface{:};
Recombine Surface{:};
Transfinite Volume{1};
Physical Surface("left") = {1};
Physical Surface("right") = {2};
Physical Surface("bottom") = {3};
Physical Surface("top") = {4};
Physical Surface("back") = {5};
Physical Surface("front") = {6};
Physical Volume("cube") = {1};
