local token

function request()
  if not token then return wrk.format("POST", "/login", nil, "") end
  return wrk.format("GET", "/private", { Authorization = token })
end

function response(status, headers, body)
  if status == 200 then token = token or headers["X-Token"] .. body end
end
