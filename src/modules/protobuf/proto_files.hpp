#pragma once

#include <google/protobuf/descriptor.pb.h>

#include "wire/grpc/schema.hpp"

namespace cowrk::protobuf {

/// The descriptions of a .proto file and of all that it imports. Google's well-known files need not be on
/// the disk. A mistake throws a setup_error that names its line.
std::vector<google::protobuf::FileDescriptorProto> compile_proto(const std::string& name,
                                                                 wire::grpc_schema::file_reader read);

}  // namespace cowrk::protobuf
