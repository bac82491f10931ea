// The unit disk, with curved edges of second order.
SetFactory("OpenCASCADE");
Disk(1) = {0, 0, 0, 1};
MeshSize{:} = 0.25;
Mesh.ElementOrder = 2;
Physical Curve("wall") = {1};
Physical Surface("disk") = {1};
