// The calls of the HDF5 library behind io::Hdf5File.

#include "jobs.h"

#include "io/hdf5_job.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>
#include <hdf5.h>

namespace pinncheck::worker {
namespace {

using io::Hdf5Member;

/// An open group or dataset. These hold caches, so they are closed. HDF5's small handles, of types, spaces
/// and properties, are left for the end of the process.
class Object {
public:
  explicit Object(hid_t id) : id_(id) {}
  Object(const Object&) = delete;
  ~Object() { H5Oclose(id_); }

  operator hid_t() const { return id_; }

private:
  hid_t id_;
};

/// A callback of H5Lvisit. `members` points to a std::vector<Hdf5Member>.
herr_t add_member(hid_t group, const char* name, const H5L_info_t* link, void* members) {
  Hdf5Member member{.path = name};
  if (link->type == H5L_TYPE_HARD) {
    const Object object(H5Oopen(group, name, H5P_DEFAULT));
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

class Hdf5Reader {
public:
  explicit Hdf5Reader(io::Hdf5Image image)
      : source_(std::move(image.source)), file_size_(image.bytes.size()) {
    // Print no errors, load no plugins, and follow no links to other files.
    checked(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));
    checked(H5PLset_loading_state(0));
    checked(H5Lunregister(H5L_TYPE_EXTERNAL));
    const hid_t access = checked(H5Pcreate(H5P_FILE_ACCESS));
    checked(H5Pset_fapl_core(access, /*increment=*/1, /*backing_store=*/false));
    checked(H5Pset_file_image(access, image.bytes.data(), image.bytes.size()));
    // An image needs a name that no file has.
    file_ = H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access);
    if (file_ < 0)
      fail("the file is truncated, or is no HDF5 file. Save or copy it again.");
    // It holds a copy of the image.
    H5Pclose(access);
  }

  [[nodiscard]] std::vector<Hdf5Member> members(const std::string& path) const {
    std::vector<Hdf5Member> members;
    checked(H5Lvisit(open(path), H5_INDEX_NAME, H5_ITER_INC, add_member, &members));
    std::string prefix = path.ends_with('/') ? path : path + '/';
    prefix.erase(0, prefix.find_first_not_of('/'));
    for (Hdf5Member& member : members)
      member.path.insert(0, prefix);
    return members;
  }

  [[nodiscard]] io::Hdf5Array array(const std::string& path, long long max_values) const {
    const Object dataset = open(path);
    const bool is_dataset = H5Iget_type(dataset) == H5I_DATASET;
    const H5T_class_t value_class = is_dataset ? H5Tget_class(H5Dget_type(dataset)) : H5T_NO_CLASS;
    if (value_class != H5T_INTEGER && value_class != H5T_FLOAT)
      fail(fmt::format("'{}' is no array of numbers. Check that this is the right file.", path));
    // This comes first: to find the shape of a virtual dataset, HDF5 opens other files.
    check_storage(dataset, path);
    const std::vector<hsize_t> shape = shape_of(dataset);
    // In floating point, the product cannot wrap around.
    double n_values = 1;
    for (const hsize_t extent : shape) {
      n_values *= static_cast<double>(extent);
      if (std::max(n_values, static_cast<double>(extent)) > static_cast<double>(max_values))
        fail(fmt::format("'{}' has more than the limit of {} numbers. Check that this is the right file.",
                         path, max_values));
    }
    io::Hdf5Array array{.shape = {shape.begin(), shape.end()},
                        .values = std::vector<double>(static_cast<std::size_t>(n_values))};
    if (array.values.empty())
      return array;
    // A dataset that was declared but never written would read as zeros.
    if (H5Dget_storage_size(dataset) == 0)
      fail(fmt::format("the numbers of '{}' were never written. Save the file again.", path));
    checked(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.values.data()));
    return array;
  }

  /// One string, or none.
  [[nodiscard]] std::vector<std::string> text_attribute(const std::string& path,
                                                        const std::string& name) const {
    const Object object = open(path);
    if (checked(H5Aexists(object, name.c_str())) == 0)
      return {};
    const hid_t attribute = checked(H5Aopen(object, name.c_str(), H5P_DEFAULT));
    const hid_t type = checked(H5Aget_type(attribute));
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(H5Aget_space(attribute)) != 1)
      return {};
    if (checked(H5Tis_variable_str(type)) > 0) {
      char* text = nullptr;
      checked(H5Aread(attribute, type, static_cast<void*>(&text)));
      return {text == nullptr ? "" : text};
    }
    if (H5Tget_size(type) > file_size_)
      fail_as_damaged();
    std::string text(H5Tget_size(type), '\0');
    checked(H5Aread(attribute, type, text.data()));
    return {text.substr(0, text.find('\0'))};
  }

private:
  [[noreturn]] void fail(const std::string& message) const { throw InputError(source_ + ": " + message); }
  [[noreturn]] void fail_as_damaged() const { fail("the HDF5 file is damaged. Save or copy it again."); }

  /// A call of HDF5 that fails returns a negative number.
  template <class Result>
  Result checked(Result result) const {
    if (result < 0)
      fail_as_damaged();
    return result;
  }

  [[nodiscard]] Object open(const std::string& path) const {
    const hid_t id = H5Oopen(file_, path.c_str(), H5P_DEFAULT);
    if (id < 0)
      fail(fmt::format(
          "'{}' is missing, or is a link to another file, which is not followed. Check that this is "
          "the right file, and save it whole.",
          path));
    return Object(id);
  }

  void check_storage(hid_t dataset, const std::string& path) const {
    const hid_t storage = checked(H5Dget_create_plist(dataset));
    if (H5Pget_layout(storage) == H5D_VIRTUAL || H5Pget_external_count(storage) != 0)
      fail(fmt::format("'{}' keeps its numbers in other files, which are not read. Save them in this file.",
                       path));
    if (H5Pall_filters_avail(storage) <= 0)
      fail(fmt::format(
          "'{}' is compressed by a filter that HDF5 does not have built in. Save it with gzip, or "
          "uncompressed.",
          path));
  }

  [[nodiscard]] std::vector<hsize_t> shape_of(hid_t dataset) const {
    const hid_t space = checked(H5Dget_space(dataset));
    std::vector<hsize_t> shape(checked(H5Sget_simple_extent_ndims(space)));
    checked(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
    // A null space has no axes, as a scalar has none, but it holds no value.
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
      shape = {0};
    return shape;
  }

  std::string source_;
  std::size_t file_size_;
  hid_t file_ = H5I_INVALID_HID;
};

} // namespace

void read_hdf5(Channel& channel) {
  using Kind = io::Hdf5Request::Kind;
  const Hdf5Reader reader(channel.receive<io::Hdf5Image>());
  reply(channel, true);
  while (true) {
    const auto request = channel.receive<io::Hdf5Request>();
    report_errors(channel, [&] {
      switch (request.kind) {
      case Kind::members: reply(channel, reader.members(request.path)); break;
      case Kind::array: reply(channel, reader.array(request.path, request.max_values)); break;
      case Kind::text_attribute:
        reply(channel, reader.text_attribute(request.path, request.attribute));
        break;
      }
    });
  }
}

} // namespace pinncheck::worker
