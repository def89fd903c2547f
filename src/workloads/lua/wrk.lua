-- The `wrk` table that scripts see. Returns the functions that the engine needs.
local native, wrk = ...

local function default_host()
  local host = wrk.host
  if host:find(":", 1, true) then host = "[" .. host:match("^[^%%]*") .. "]" end
  return wrk.port and host .. ":" .. wrk.port or host
end

-- The usual spelling is the default's, so any other was put there to replace it.
local function host_in(headers)
  for name, value in pairs(headers) do
    if name ~= "Host" and #tostring(name) == 4 and name:lower() == "host" then return value end
  end
  return headers.Host
end

function wrk.format(method, path, headers, body)
  headers = headers or wrk.headers
  body = body or wrk.body
  local fields, host, chunked, typed = "", nil, false, false
  for name, value in pairs(headers) do
    local lowered = tostring(name):lower()
    typed = typed or lowered == "content-type"
    if lowered == "host" then
      if not host or name ~= "Host" then host = value end
    elseif lowered ~= "content-length" or (not body and name ~= "Content-Length" and tonumber(value) == 0) then
      chunked = chunked or lowered == "transfer-encoding" and value:lower():find("chunked", 1, true)
      fields = fields .. name .. ": " .. tostring(value) .. "\r\n"
    end
  end
  if body and body == native.json_body and not typed then fields = fields .. "Content-Type: application/json\r\n" end
  if body and not chunked then fields = fields .. "Content-Length: " .. string.len(body) .. "\r\n" end
  return (method or wrk.method) .. " " .. (path or wrk.path) .. " HTTP/1.1\r\nHost: "
    .. (host or host_in(wrk.headers) or default_host()) .. "\r\n" .. fields .. "\r\n" .. (body or "")
end

function wrk.resolve(host, service)
  wrk.addrs = {}
  for _, addr in ipairs(wrk.lookup(host, service)) do
    if wrk.connect(addr) then wrk.addrs[#wrk.addrs + 1] = addr end
  end
end

local default_resolve = wrk.resolve
local index_of = setmetatable({}, { __mode = "k" })

function wrk.setup(thread)
  if not native.all_addresses then thread.addr = wrk.addrs[1] end
  if wrk.resolve == default_resolve then native.follow_name(index_of[thread]) end
  if type(setup) == "function" then setup(thread) end
end

function wrk.request() return wrk.format() end

function wrk.init(args)
  wrk.headers.Host = host_in(wrk.headers) or default_host()
  if type(init) == "function" then init(args) end
  local fixed = wrk.format()
  function wrk.request() return fixed end
end

wrk.lookup, wrk.connect, wrk.time_us = native.lookup, native.connect, native.time_us
os.exit = native.exit

-- No output may replace a file that the script reads.
for owner, names in pairs { [io] = { "open", "lines", "input" }, [_G] = { "dofile", "loadfile" } } do
  for _, name in ipairs(names) do
    local original = owner[name]
    owner[name] = function(...)
      local path, mode = ...
      if name ~= "open" or tostring(mode or "r"):find("^a?b?[r+]") then native.will_read(path) end
      return original(...)
    end
  end
end
local load_module = package.loaders[2]
package.loaders[2] = function(name)
  native.will_read((package.searchpath(name, package.path)))
  return load_module(name)
end

_G.wrk, package.loaded.wrk = wrk, wrk

local function object_with(behaviour)
  local object = newproxy(true)
  for event, handler in pairs(behaviour) do getmetatable(object)[event] = handler end
  return object
end

local engine = {}
local getinfo = debug.getinfo

function engine.takes_fields(response)
  local shape = getinfo(response, "u")
  return shape.isvararg or shape.nparams >= 4
end

-- HTTP/2 has its names in lower case, which a script written for HTTP/1.1 does not expect.
engine.any_case = { __index = function(headers, name) return rawget(headers, tostring(name):lower()) end }

function engine.become_thread(thread) wrk.thread = thread end

function engine.thread(index)
  local methods = {
    get = function(_, name) return native.get(index, name) end,
    set = function(_, name, value) native.set(index, name, value) end,
    stop = function() native.stop(index) end,
  }
  local thread = object_with {
    __index = function(_, key)
      if key == "addr" then return native.address(index) end
      return methods[key] or key
    end,
    __newindex = function(_, key, value)
      if key ~= "addr" then error(("cannot set '%s' on a thread; use thread:set"):format(tostring(key)), 2) end
      native.set_address(index, value)
    end,
  }
  index_of[thread] = index
  return thread
end

-- `figures` has min, max, mean, stdev and count; `values` and `counts` list the histogram's buckets.
function engine.statistics(figures, values, counts, as_wrk2)
  local ranks = {}
  for i, count in ipairs(counts) do ranks[i] = (ranks[i - 1] or 0) + count end

  local function value_at(rank)
    if rank <= 1 then return figures.min end
    local low, high = 1, #ranks
    while low < high do
      local middle = math.floor((low + high) / 2)
      if ranks[middle] < rank then low = middle + 1 else high = middle end
    end
    return values[low] or 0
  end

  function figures:percentile(percent) return value_at(math.ceil(percent / 100 * figures.count * (1 - 1e-15))) end

  return object_with {
    __index = function(_, key)
      if type(key) == "number" then return value_at(key) end
      return key ~= "count" and figures[key] or key
    end,
    __call = function(_, i)
      -- A bucket stands for its highest value, but scripts expect the first to be the minimum.
      if i == 1 and #values > 1 then return figures.min, counts[1] end
      return values[i] or 0, counts[i] or 0
    end,
    __len = function() return as_wrk2 and figures.count or #values end,
  }
end

return engine
