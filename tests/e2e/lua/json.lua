local cjson, socket, bit, ffi = require "cjson", require "socket", require "bit", require "ffi"
local serial = 0

function request()
  serial = serial + 1
  local body = cjson.encode { serial, bit.lshift(serial, 2), ffi.sizeof("int32_t"), socket.gettime() > 0 }
  return wrk.format("POST", "/data", { ["Content-Type"] = "application/json" }, body)
end
