#pragma once

#include "io/hdf5_file.h"

#include <pugixml.hpp>

#include <filesystem>

/// The storage layer of an XDMF file: its XML, the references within that, and its arrays. xdmf_reader.cpp
/// makes a mesh of them.
namespace pinncheck::io {

/// The value of an XML attribute, trimmed and in lower case, or `fallback` if it is absent.
std::string keyword_of(const pugi::xml_node& node, const char* attribute, const std::string& fallback);

/// The type of a DataItem's numbers, such as "float" or "int", under either of that attribute's two names.
std::string number_class_of(const pugi::xml_node& item, const std::string& fallback);

/// Arrays may lie in other files, but only in the same folder or below it. Every failure is an InputError.
class XdmfDocument {
public:
  /// `source` is the file's path.
  XdmfDocument(const std::string& bytes, const std::string& source);

  [[nodiscard]] pugi::xml_node root() const { return document_.child("Xdmf"); }

  /// The children called `name`. An xi:include or a Reference is replaced by what it points to.
  [[nodiscard]] std::vector<pugi::xml_node> children(const pugi::xml_node& parent,
                                                     std::string_view name) const;

  /// The values of a DataItem in a row, whether they are kept as XML, HDF5 or raw binary. Their number is
  /// that of its Dimensions, if it states them.
  std::vector<double> read_array(const pugi::xml_node& item);

  /// Throws an InputError that names the file and the usual advice. `what` has no full stop.
  [[noreturn]] void fail(const std::string& what) const;

private:
  /// At least one node.
  [[nodiscard]] std::vector<pugi::xml_node> select(std::string_view xpath) const;
  [[nodiscard]] std::filesystem::path data_path(std::string_view name) const;
  /// `address` is "FILE:/DATASET".
  std::vector<double> read_hdf5_array(std::string_view address);
  [[nodiscard]] std::vector<double> read_binary_array(const pugi::xml_node& item) const;

  std::string source_;
  pugi::xml_document document_;
  /// The HDF5 file that was last read. Writers put all arrays into one.
  std::filesystem::path hdf5_path_;
  std::optional<Hdf5File> hdf5_file_;
};

} // namespace pinncheck::io
