// What the plugin asks of the gateway. `gateway` holds the settings of the provider named "baton".

const TIMEOUT_MS = 3000

// A gateway that is down, or doesn't know the chat, must never disturb OpenCode.
const ask = async (gateway, chat, what) => {
  if (!gateway?.baseURL) return undefined
  const root = gateway.baseURL.replace(/\/v1\/?$/, "")
  try {
    const reply = await fetch(`${root}/api/chats/${encodeURIComponent(chat)}/${what}`, {
      headers: gateway.apiKey ? { authorization: `Bearer ${gateway.apiKey}` } : {},
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })
    return reply.ok ? await reply.json() : undefined
  } catch {
    return undefined
  }
}

// The text to add to a compaction prompt, if the gateway knows the chat.
export const recordsToKeep = async (gateway, chat) => {
  const brief = (await ask(gateway, chat, "brief"))?.brief
  return brief && `Keep these records in the summary, word for word:\n\n${brief}`
}

// Calls `show(text, variant)` once for each new notice, and once for each provider that takes a chat past Baton.
export const toasts = (show) => {
  const warned = new Set()
  const shown = new Map() // chat ID -> a promise of the number of its last notice that needs no toast

  const fetchNew = async (gateway, chat, after, toast) => {
    const notices = (await ask(gateway, chat, `notices?after=${after}`))?.notices ?? []
    for (const { text } of toast ? notices : []) await show(text, "info")
    return notices.at(-1)?.n ?? after
  }

  return {
    // The notices that a resumed chat already has are old news.
    async follow(gateway, chat) {
      if (!shown.has(chat)) shown.set(chat, fetchNew(gateway, chat, 0, false))
      await shown.get(chat)
    },

    async catchUp(gateway, chat) {
      if (!shown.has(chat)) return
      // Chained, so that two events close together don't show one notice twice.
      shown.set(chat, shown.get(chat).then((after) => fetchNew(gateway, chat, after, true)))
      await shown.get(chat)
    },

    async warnOfBypass(chat, provider, model) {
      if (warned.has(`${chat} ${provider}`)) return
      warned.add(`${chat} ${provider}`)
      const text = `This chat uses ${provider}/${model}, which doesn't go through Baton. Choose a model under "baton".`
      await show(text, "warning")
    },
  }
}
