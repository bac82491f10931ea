#pragma once

#include "report/figure.h"
#include "report/text_table.h"

#include <filesystem>

/// report.html: one page with a command's summary, figures and tables, and what is needed to repeat the run.
namespace pinncheck::report {

/// A file that a run read.
struct InputFile {
  std::filesystem::path path;
  /// The checksum of the bytes that were read, in hexadecimal, as sha256sum prints it.
  std::string sha256;

  bool operator==(const InputFile&) const = default;
};

/// `bytes` is the file's content. The file is not opened again.
InputFile input_file(const std::filesystem::path& path, std::string_view bytes);

/// What the page shows. Texts are plain, and are escaped when it is written.
struct Page {
  /// One sentence: the page's heading.
  std::string summary;
  /// The fields on the domain. They stand before the tables.
  std::vector<Figure> pictures;
  /// They stand after the tables.
  std::vector<Figure> plots;
  std::vector<Section> sections;
  std::vector<std::string> warnings;
  std::vector<InputFile> inputs;
  /// The program's version, and the command line that was run.
  std::string version;
  std::string command;
};

/// The name and the content of each file to write. First comes report.html, which needs no other file and
/// runs no script. Then comes each figure on its own, as figure-01-TITLE.svg and so on.
std::vector<std::pair<std::string, std::string>> report_files(const Page& page);

} // namespace pinncheck::report
