-- Drives `sandtable lsp` as a user of Neovim would, and prints what the editor ends up showing.

local seen = {}

local function await(what, look)
  local found
  assert(vim.wait(120000, function()
    found = look()
    return found
  end, 50), "there was no " .. what)
  return found
end

local function problem(code)
  return vim.iter(vim.diagnostic.get(0)):find(function(it) return it.code == code end)
end

local function ask(method, params)
  params.textDocument = vim.lsp.util.make_text_document_params()
  local _, reply = next(assert(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 120000)))
  return reply.result
end

local function type_line(number, text)
  vim.api.nvim_buf_set_lines(0, number - 1, number, true, { text })
end

local whole = { start = { line = 0, character = 0 }, ["end"] = { line = 99, character = 0 } }
local function hint(start)
  return await(start, function()
    local first = ask("inlayHint", { range = whole })[1]
    return first and vim.startswith(first.label, start) and first.label
  end)
end

dofile("init.lua")
vim.cmd("filetype on")
vim.cmd.edit("deploy/web.nomad.hcl")
await("server", function() return vim.lsp.get_clients({ bufnr = 0 })[1] end)
seen.hint = hint("2 of 2 placed")

type_line(6, "resources { memory = ")
await("syntax error", function() return problem("unreadable") end)

type_line(6, "resources { memory = 5000 }")
local exhausted = await("finding", function() return problem("memory-exhausted") end)
seen.underlined = vim.api.nvim_buf_get_text(0, exhausted.lnum, exhausted.col, exhausted.end_lnum, exhausted.end_col, {})[1]

local fix = await("fix of the cluster", function()
  return vim.iter(ask("codeAction", { range = whole, context = { diagnostics = {} } })):find(function(action)
    return vim.endswith(action.edit.documentChanges[1].textDocument.uri, "/cluster.hcl")
  end)
end)
vim.lsp.util.apply_workspace_edit(fix.edit, "utf-16")
await("end to the finding", function() return not problem("memory-exhausted") end)

local position = { line = 5, character = 14 }
seen.keys = vim.tbl_map(function(item) return item.label end, ask("completion", { position = position }))
seen.hover = ask("hover", { position = position }).contents.value
vim.lsp.buf.format({ timeout_ms = 120000 })
seen.formatted = vim.api.nvim_buf_get_lines(0, 5, 6, true)[1]
io.write(vim.json.encode(seen))
