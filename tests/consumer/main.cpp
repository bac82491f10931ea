#include <pinncheck/commands.h>
#include <pinncheck/session.h>

int main(int argc, char** argv) {
  if (argc != 3)
    return 2;
  const pinncheck::Session session;
  return static_cast<int>(pinncheck::verify({{argv[1]}, {argv[2]}, {"l2.relative=1e-4"}}).status);
}
