-- For wrk: posts the file that is its first argument. With a second, each request gets a random id in place of @ID@.

local head, tail, fixed

function init(args)
  local file = assert(io.open(args[1]))
  local body = file:read("*a")
  file:close()
  wrk.headers["Content-Type"] = "application/json"
  local text = wrk.format("POST", nil, nil, (body:gsub("@ID@", "@ID@@ID@@ID@@ID@")))
  head, tail = text:match("^(.-)@ID@@ID@@ID@@ID@(.*)$")
  fixed = not args[2] and head .. "0123456789abcdef" .. tail
  math.randomseed(tonumber(args[2]) or 0)
end

function request()
  return fixed or head .. string.format("%08x%08x", math.random(0, 0xffffffff), math.random(0, 0xffffffff)) .. tail
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('\n{"answered":%d,"seconds":%f,"p99":%f,"errors":%d}\n', summary.requests, summary.duration / 1e6,
    latency:percentile(99) / 1e3, errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
