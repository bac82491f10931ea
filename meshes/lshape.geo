// Three unit squares, with a re-entrant corner at the origin.
SetFactory("OpenCASCADE");
Rectangle(1) = {-1, -1, 0, 2, 2};
Rectangle(2) = {0, 0, 0, 1, 1};
BooleanDifference(3) = {Surface{1}; Delete;}{Surface{2}; Delete;};
MeshSize{:} = 0.5;
Physical Curve("wall") = Curve{:};
Physical Surface("lshape") = {3};
