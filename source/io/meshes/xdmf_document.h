#pragma once

#include "io/hdf5_file.h"

#include <pugixml.hpp>

#include <filesystem>
#include <map>

namespace pinncheck::io {

/// An attribute's value in lower case, or `otherwise` if it is absent.
std::string setting(const pugi::xml_node& node, const char* name, const std::string& otherwise);

/// The XML of an XDMF file, with its references and its arrays. Those may lie in other files, in the same
/// folder or below it.
class XdmfDocument {
public:
  /// `source` is the file's path.
  XdmfDocument(const std::string& bytes, const std::string& source);

  [[nodiscard]] pugi::xml_node root() const { return document_.child("Xdmf"); }

  /// The children called `name`, with those that xi:include or a Reference stands for.
  [[nodiscard]] std::vector<pugi::xml_node> children(const pugi::xml_node& parent,
                                                     std::string_view name) const;

  /// The values of a DataItem, whether they are XML, HDF5 or raw binary.
  std::vector<double> numbers(const pugi::xml_node& item);

  [[noreturn]] void fail(const std::string& what) const;

private:
  [[nodiscard]] std::vector<pugi::xml_node> select(std::string_view xpath) const;
  [[nodiscard]] std::filesystem::path beside(std::string_view name) const;
  std::vector<double> hdf5_numbers(std::string_view address);
  [[nodiscard]] std::vector<double> binary_numbers(const pugi::xml_node& item) const;

  std::string source_;
  pugi::xml_document document_;
  std::map<std::filesystem::path, Hdf5File> files_;
};

} // namespace pinncheck::io
