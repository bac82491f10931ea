#pragma once

#include "commands/command.h"

namespace pinncheck::commands {

/// A command that has ended, as far as is needed to write its files later.
struct FinishedCommand {
  CommandOutput output;
  std::vector<report::InputFile> inputs;
  /// For the report.
  std::string command_line;
};

/// While it lives, commands run for another program, as they do within `pinncheck serve`. They leave their
/// progress to the enclosing monitor. One may live at a time.
class Host {
public:
  Host();
  ~Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  /// Null if there is none.
  [[nodiscard]] static Host* current();

  /// A path that is among these stands for that network.
  std::map<std::filesystem::path, Network> networks;
  /// The report shows it, and lists these inputs before those that the command reads.
  std::string command_line;
  std::vector<report::InputFile> earlier_inputs;
  /// Set by a command that has a result.
  std::optional<FinishedCommand> finished;
  /// Set once the files of --out are on disk.
  bool is_written = false;
};

} // namespace pinncheck::commands
