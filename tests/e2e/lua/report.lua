local threads = {}
answered = 0

function setup(thread) threads[#threads + 1] = thread end

function response()
  answered = answered + 1
  if answered == 10 then wrk.thread:stop() end
end

function done(summary, latency, requests)
  local errors = summary.errors
  local value, count = latency(1)
  print("done", summary.requests, summary.bytes, threads[1]:get("answered"), summary.duration > 0)
  print("done", errors.connect, errors.read, errors.write, errors.status, errors.timeout)
  print("done", latency.min <= latency:percentile(50), latency:percentile(99) <= latency.max, latency.unknown)
  print("done", value == latency.min or #latency == 1, count > 0, #latency > 0, type(latency.stdev), type(requests.mean))
end
