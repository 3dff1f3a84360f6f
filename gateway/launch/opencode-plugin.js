// Baton's plugin for OpenCode. It sends the providers that Baton replaces to the gateway, and says when a chat goes
// past it. It adds each command's exit status to its output, shows Baton's notices as toasts, and adds the chat's
// brief to OpenCode's compaction prompt, which matters when another provider writes the summary.
// `baton init` writes this file, and replaces it when Baton is updated.

const TIMEOUT_MS = 3000

export const Baton = async ({ client }) => {
  let gateway // the options of the provider named "baton"
  let providers = {}
  const warned = new Set()
  const shown = new Map() // chat ID -> a promise of the number of its last notice that needs no toast

  // A gateway that is down, or doesn't know the chat, must never disturb OpenCode.
  const ask = async (chat, what) => {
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

  const show = (message, variant) => client.tui.showToast({ body: { title: "Baton", message, variant } }).catch(() => {})

  const warnOfBypass = async (chat, { providerID, modelID }) => {
    const key = `${chat} ${providerID}`
    if (!gateway || providers[providerID]?.options?.baseURL === gateway.baseURL || warned.has(key)) return
    warned.add(key)
    const text = `This chat uses ${providerID}/${modelID}, which doesn't go through Baton. Choose a model under "baton".`
    if (process.argv.includes("run")) console.error(`baton: ${text}`) // `opencode run` shows no toasts
    await show(text, "warning")
  }

  const catchUp = async (chat, after, toast) => {
    const notices = (await ask(chat, `notices?after=${after}`))?.notices ?? []
    for (const { text } of toast ? notices : []) await show(text, "info")
    return notices.at(-1)?.n ?? after
  }

  return {
    config: async (config) => {
      providers = config.provider ??= {}
      gateway = providers.baton?.options
      // An older chat and a pinned agent name the provider that they had before Baton.
      for (const name of gateway?.replaces ?? []) {
        const provider = (providers[name] ??= {})
        provider.options = { ...provider.options, baseURL: gateway.baseURL, apiKey: gateway.apiKey ?? "baton" }
        for (const [model, { limit }] of Object.entries(provider.models ?? {})) {
          if (limit) limit.input = providers.baton.models?.[model]?.limit?.input ?? limit.input
        }
      }
    },

    "chat.message": async ({ sessionID }, { message }) => {
      await warnOfBypass(sessionID, message.model)
      // The notices that a resumed chat already has are old news.
      if (!shown.has(sessionID)) shown.set(sessionID, catchUp(sessionID, 0, false))
      await shown.get(sessionID)
    },

    event: async ({ event }) => {
      const { part, sessionID } = event.properties ?? {}
      const chat = part?.type === "step-start" ? part.sessionID : event.type === "session.idle" ? sessionID : undefined
      if (!shown.has(chat)) return
      // Chained, so that two events close together don't show one notice twice.
      shown.set(chat, shown.get(chat).then((after) => catchUp(chat, after, true)))
      await shown.get(chat)
    },

    // OpenCode sends the model only a command's output, so nothing on the wire would tell a failure from a pass.
    "tool.execute.after": async ({ tool }, result) => {
      const code = result?.metadata?.exit
      if (tool === "bash" && Number.isInteger(code)) result.output += `\n\nCommand exited with code ${code}`
    },

    "experimental.session.compacting": async ({ sessionID }, output) => {
      const brief = (await ask(sessionID, "brief"))?.brief
      if (brief) output.context.push(`Keep these records in the summary, word for word:\n\n${brief}`)
    },
  }
}
