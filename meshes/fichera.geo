// Seven unit cubes, with three re-entrant edges that meet at the origin.
SetFactory("OpenCASCADE");
Box(1) = {-1, -1, -1, 2, 2, 2};
Box(2) = {0, 0, 0, 1, 1, 1};
BooleanDifference(3) = {Volume{1}; Delete;}{Volume{2}; Delete;};
MeshSize{:} = 1.5;
Physical Surface("wall") = Surface{:};
Physical Volume("fichera") = {3};
