#pragma once

#include "io/hdf5_file.h"

#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>

/// The messages of JobKind::read_hdf5. The first call sends an Hdf5Image, and gets `true` if that opens. Each
/// further call sends an Hdf5Request.
namespace pinncheck::io {

struct Hdf5Image {
  std::string bytes;
  /// The file's name, for messages.
  std::string source;
};

/// A call of the function of Hdf5File that has the same name as `kind`.
struct Hdf5Request {
  enum class Kind {
    /// Gives a std::vector<Hdf5Member>.
    members,
    /// Gives an Hdf5Array.
    array,
    /// Gives a std::vector of one string, or of none.
    text_attribute
  };
  Kind kind = Kind::members;
  std::string path;
  long long max_values = 0;
  std::string attribute = {};
};

template <class Archive>
void serialize(Archive& archive, Hdf5Image& image, unsigned /*version*/) {
  archive& image.bytes& image.source;
}

template <class Archive>
void serialize(Archive& archive, Hdf5Request& request, unsigned /*version*/) {
  archive& request.kind& request.path& request.max_values& request.attribute;
}

template <class Archive>
void serialize(Archive& archive, Hdf5Member& member, unsigned /*version*/) {
  archive& member.path& member.kind;
}

template <class Archive>
void serialize(Archive& archive, Hdf5Array& array, unsigned /*version*/) {
  archive& array.shape& array.values;
}

} // namespace pinncheck::io
