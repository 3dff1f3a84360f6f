// Baton's plugin for OpenCode. It adds each command's exit status to its output, shows Baton's notices as toasts,
// and adds the chat's brief to OpenCode's compaction prompt, which matters when another provider writes the summary.
// `baton init` writes this file, and replaces it when Baton is updated.

const TIMEOUT_MS = 3000

export const Baton = async ({ client }) => {
  let gateway // the options of the provider named "baton"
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

  const catchUp = async (chat, after, toast) => {
    const notices = (await ask(chat, `notices?after=${after}`))?.notices ?? []
    for (const { text } of toast ? notices : []) {
      await client.tui.showToast({ body: { title: "Baton", message: text, variant: "info" } }).catch(() => {})
    }
    return notices.at(-1)?.n ?? after
  }

  return {
    config: async (config) => {
      gateway = config.provider?.baton?.options
    },

    // The notices that a resumed chat already has are old news.
    "chat.message": async ({ sessionID }) => {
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
