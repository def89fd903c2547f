#pragma once

#include <google/protobuf/descriptor.pb.h>

#include "wire/grpc/schema.hpp"

// The questions of gRPC's reflection protocol. Each gives nothing if the server does not know.
namespace cowrk::protobuf {

using reflector = wire::grpc_schema::reflector;

std::vector<google::protobuf::FileDescriptorProto> files_with_symbol(const std::string& symbol,
                                                                     const reflector& ask);
std::vector<google::protobuf::FileDescriptorProto> files_named(const std::string& name, const reflector& ask);
std::vector<std::string> listed_services(const reflector& ask);

}  // namespace cowrk::protobuf
