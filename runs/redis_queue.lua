-- One change to one account's slots and queue. Returns the run that "try" or "pass" gave a slot, or ''.
local built, active, stream, slots, waiting, state = unpack(KEYS)
local action, account, run, key, cap, backlog = unpack(ARGV)

local is_built = redis.call('EXISTS', built) == 1
if action == 'leave' or action == 'pass' then
  cap = redis.call('HGET', state, 'cap') or 0
end
cap = tonumber(cap)

local function has_room()
  return cap == 0 or redis.call('SCARD', slots) < cap
end

local slotted = ''
if action == 'try' then
  if is_built and redis.call('EXISTS', waiting) == 0 and has_room() then
    redis.call('SADD', slots, run)
    slotted = run
  end
elseif action == 'offer' then
  if redis.call('SISMEMBER', slots, run) == 0 and not redis.call('ZSCORE', waiting, run) then
    local round = tonumber(redis.call('HGET', state, key) or 0) + 1
    local head = redis.call('ZRANGE', waiting, 0, 0, 'WITHSCORES')
    round = math.max(round, tonumber(head[2] or 0))
    redis.call('HSET', state, key, round)
    redis.call('ZADD', waiting, round, run)
  end
elseif action == 'occupy' then
  redis.call('SADD', slots, run)
  redis.call('ZREM', waiting, run)
elseif action == 'pass' then
  local may_pass = is_built and redis.call('EXISTS', waiting) == 1 and redis.call('SCARD', slots) <= cap
  if may_pass and redis.call('SREM', slots, run) == 1 then
    slotted = redis.call('ZPOPMIN', waiting)[1]
    redis.call('SADD', slots, slotted)
  end
elseif redis.call('SREM', slots, run) == 0 then
  redis.call('ZREM', waiting, run)
end

local has_line = redis.call('EXISTS', waiting) == 1
while has_line and is_built and has_room() do
  local admitted = redis.call('ZPOPMIN', waiting)[1]
  redis.call('SADD', slots, admitted)
  redis.call('XADD', stream, 'MAXLEN', '~', backlog, '*', 'account', account, 'run', admitted)
  has_line = redis.call('EXISTS', waiting) == 1
end

-- The cap and the keys' rounds matter only while somebody waits.
if has_line then
  redis.call('HSET', state, 'cap', cap)
else
  redis.call('DEL', state)
end
if has_line or redis.call('EXISTS', slots) == 1 then
  redis.call('SADD', active, account)
else
  redis.call('SREM', active, account)
end
return slotted
