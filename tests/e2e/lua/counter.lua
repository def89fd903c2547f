local count = 0

function request()
  count = count + 1
  wrk.headers["X-Count"] = count
  return wrk.format(nil, "/item/" .. count)
end
