local batch

function init()
  batch = wrk.format("GET", "/a") .. wrk.format("PUT", "/b", nil, "x") .. wrk.format("GET", "/c")
end

function request() return batch end
