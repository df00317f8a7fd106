-- Builds the environment that scripts run in. It runs once per VM, after the natives are in place.
--
-- Lua 5.1 has no read-only tables. So each table that outlives a script is an empty stand-in,
-- whose metatable reads from the hidden contents and refuses writes. The functions that bypass
-- metatables (rawset, table.insert, next and so on) are natives that know about stand-ins.

local stock_next = ...
local internal = internal
local contents = {}

local function seal(hidden, visible_metatable)
  local metatable = {
    __index = hidden,
    __newindex = internal.refuse_write,
    __metatable = visible_metatable or false,
  }
  local stand_in = setmetatable({}, metatable)
  contents[stand_in] = hidden
  return stand_in, metatable
end

local function pick(from, names)
  local picked = {}
  for name in names:gmatch("%S+") do
    picked[name] = from[name]
  end
  return picked
end

-- Makes reading a missing field an error.
local function strict(hidden)
  return setmetatable(hidden, { __index = internal.refuse_read })
end

local globals = strict(pick(_G, [[
  _VERSION assert collectgarbage error gcinfo getmetatable ipairs load loadstring next pairs pcall
  rawequal rawget rawset select setmetatable tonumber tostring type unpack xpcall
]]))
for name in ("bit cjson cmsgpack coroutine math os redis string struct table"):gmatch("%S+") do
  globals[name] = seal(_G[name])
end
globals.server = globals.redis

local registrar = strict(pick(redis, [[
  log LOG_DEBUG LOG_VERBOSE LOG_NOTICE LOG_WARNING
  REDIS_VERSION REDIS_VERSION_NUM SERVER_NAME VALKEY_VERSION VALKEY_VERSION_NUM
]]))
registrar.register_function = internal.register_function
registrar = seal(registrar)
local loading_globals = strict({ redis = registrar, server = registrar })

getmetatable("").__metatable = seal({ __index = globals.string })

local environment, metatable = seal(globals, (seal({ __index = internal.refuse_read })))
globals._G = environment
setfenv(0, environment)

local function set_loading(loading)
  metatable.__index = loading and loading_globals or globals
end

local function index(table, key)
  return table[key]
end

return {
  contents, globals, set_loading, index, stock_next, next, tostring, internal.note_error, {},
  { "C stack overflow", "error in error handling" },
}
