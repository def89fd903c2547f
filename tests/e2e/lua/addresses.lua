local hosts = { "127.0.0.1", "127.0.0.2" }
local started = 0

function setup(thread)
  started = started + 1
  thread.addr = wrk.lookup(hosts[started], wrk.port)[1]
  thread:set("id", started)
end

function init() wrk.path = "/" .. id .. "/" .. tostring(wrk.thread.addr) end
