#include "io/hdf5_file.h"

#include "support/child_process.h"
#include "support/errors.h"

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <fmt/format.h>
#include <hdf5.h>

#include <sstream>

namespace pinncheck::io {

template <class Archive>
void serialize(Archive& archive, Hdf5Member& member, unsigned /*version*/) {
  archive& member.path& member.kind;
}

template <class Archive>
void serialize(Archive& archive, Hdf5Array& array, unsigned /*version*/) {
  archive& array.shape& array.values;
}

// All of this runs in a child process, whose end frees the library's handles. So none is closed.
namespace {

constexpr unsigned most_seconds = 60;

/// Of the library's calls, those that fail return a negative number.
template <class Status>
Status checked(Status status, std::string_view failure = "the HDF5 file is damaged. Save or copy it again.") {
  if (status < 0)
    throw InputError(std::string(failure));
  return status;
}

hid_t open_image(const std::string& bytes) {
  checked(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));
  checked(H5PLset_loading_state(0));
  checked(H5Lunregister(H5L_TYPE_EXTERNAL));
  const hid_t access = checked(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(access, 1, false));
  checked(H5Pset_file_image(access, const_cast<char*>(bytes.data()), bytes.size()));
  // An image needs a name that no file has.
  return checked(H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access),
                 "the file is truncated, or is no HDF5 file. Save or copy it again.");
}

template <class Result, class Read>
Result from_image(const std::string& bytes, const std::string& source, const Read& read) {
  const auto work = [&] {
    std::ostringstream stream;
    try {
      const Result result = read(open_image(bytes));
      boost::archive::binary_oarchive(stream) << result;
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", source, error.what()));
    }
    return std::move(stream).str();
  };
  std::optional<std::string> reply = in_child_process(work, most_seconds);
  if (!reply)
    throw InputError(source + ": the HDF5 file is damaged. Save or copy it again.");
  std::istringstream stream(std::move(*reply));
  Result result;
  boost::archive::binary_iarchive(stream) >> result;
  return result;
}

hid_t open_object(hid_t file, const std::string& path) {
  return checked(H5Oopen(file, path.c_str(), H5P_DEFAULT),
                 fmt::format("'{}' is missing, or is a link to another file, which is not followed. Check "
                             "that this is the right file, and save it whole.",
                             path));
}

herr_t add_member(hid_t group, const char* name, const H5L_info_t* link, void* members) {
  Hdf5Member member{name};
  if (link->type == H5L_TYPE_HARD) {
    const hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0)
      return -1;
    if (H5Iget_type(object) == H5I_GROUP)
      member.kind = Hdf5Member::Kind::group;
    if (H5Iget_type(object) == H5I_DATASET)
      member.kind = Hdf5Member::Kind::dataset;
  }
  static_cast<std::vector<Hdf5Member>*>(members)->push_back(member);
  return 0;
}

std::vector<Hdf5Member> list_members(hid_t file, const std::string& path) {
  const hid_t group = open_object(file, path);
  std::vector<Hdf5Member> members;
  checked(H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, add_member, &members));
  std::string prefix = path.ends_with('/') ? path : path + '/';
  prefix.erase(0, prefix.find_first_not_of('/'));
  for (Hdf5Member& member : members)
    member.path.insert(0, prefix);
  return members;
}

/// This comes before any question about the shape, for which a virtual dataset opens other files.
void check_storage(hid_t dataset, const std::string& path) {
  const hid_t storage = checked(H5Dget_create_plist(dataset));
  if (H5Pget_layout(storage) == H5D_VIRTUAL || H5Pget_external_count(storage) != 0)
    throw InputError(fmt::format(
        "'{}' keeps its numbers in other files, which are not read. Save them in this file.", path));
  if (H5Pall_filters_avail(storage) <= 0)
    throw InputError(fmt::format("'{}' is compressed by a filter that HDF5 does not have built in. Save it "
                                 "with gzip, or uncompressed.",
                                 path));
}

Hdf5Array read_array(hid_t file, const std::string& path, long long most_values) {
  const hid_t dataset = open_object(file, path);
  const H5T_class_t kind =
      H5Iget_type(dataset) == H5I_DATASET ? H5Tget_class(H5Dget_type(dataset)) : H5T_NO_CLASS;
  if (kind != H5T_INTEGER && kind != H5T_FLOAT)
    throw InputError(fmt::format("'{}' is no array of numbers. Check that this is the right file.", path));
  check_storage(dataset, path);
  const hid_t space = checked(H5Dget_space(dataset));
  std::vector<hsize_t> extents(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  if (H5Sget_simple_extent_type(space) == H5S_NULL)
    extents = {0};
  double size = 1;
  for (const hsize_t extent : extents) {
    size *= static_cast<double>(extent);
    if (std::max(size, static_cast<double>(extent)) > static_cast<double>(most_values))
      throw InputError(
          fmt::format("'{}' has more than the limit of {} numbers. Check that this is the right file.", path,
                      most_values));
  }
  Hdf5Array array{{extents.begin(), extents.end()}, std::vector<double>(static_cast<std::size_t>(size))};
  if (array.values.empty())
    return array;
  // A dataset that was declared but never written would read as zeros.
  if (H5Dget_storage_size(dataset) == 0)
    throw InputError(fmt::format("the numbers of '{}' were never written. Save the file again.", path));
  checked(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.values.data()));
  return array;
}

/// One string, or none.
std::vector<std::string> read_text(hid_t file, const std::string& path, const std::string& name,
                                   std::size_t most_bytes) {
  const hid_t object = open_object(file, path);
  if (checked(H5Aexists(object, name.c_str())) == 0)
    return {};
  const hid_t attribute = checked(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  const hid_t type = checked(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(H5Aget_space(attribute)) != 1)
    return {};
  if (checked(H5Tis_variable_str(type)) > 0) {
    char* text = nullptr;
    checked(H5Aread(attribute, type, &text));
    return {text == nullptr ? "" : text};
  }
  checked(H5Tget_size(type) <= most_bytes ? 0 : -1);
  std::string text(H5Tget_size(type), '\0');
  checked(H5Aread(attribute, type, text.data()));
  return {text.substr(0, text.find('\0'))};
}

} // namespace

Hdf5File::Hdf5File(std::string bytes, std::string source)
    : bytes_(std::move(bytes)), source_(std::move(source)) {}

std::vector<Hdf5Member> Hdf5File::members(const std::string& group) const {
  return from_image<std::vector<Hdf5Member>>(bytes_, source_,
                                             [&](hid_t file) { return list_members(file, group); });
}

Hdf5Array Hdf5File::array(const std::string& path, long long most_values) const {
  return from_image<Hdf5Array>(bytes_, source_,
                               [&](hid_t file) { return read_array(file, path, most_values); });
}

std::optional<std::string> Hdf5File::text_attribute(const std::string& path, const std::string& name) const {
  const auto texts = from_image<std::vector<std::string>>(
      bytes_, source_, [&](hid_t file) { return read_text(file, path, name, bytes_.size()); });
  if (texts.empty())
    return std::nullopt;
  return texts.front();
}

} // namespace pinncheck::io
