// Baton's plugin for OpenCode. It sends the providers that Baton replaces to the gateway, and adds the chat's brief to
// OpenCode's compaction prompt, which matters when another provider writes the summary.
// `baton init` writes this folder, and replaces its files when Baton is updated.

import { recordsToKeep, toasts } from "./gateway.js"

// OpenCode 1 calls this. Here the plugin also shows toasts, and adds each command's exit status to its output.
const server = async ({ client }) => {
  let gateway
  let providers = {}
  const told = toasts(async (message, variant) => {
    // `opencode run` shows no toasts.
    if (variant === "warning" && process.argv.includes("run")) console.error(`baton: ${message}`)
    await client.tui.showToast({ body: { title: "Baton", message, variant } }).catch(() => {})
  })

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
      const { providerID, modelID } = message.model
      if (gateway && providers[providerID]?.options?.baseURL !== gateway.baseURL) {
        await told.warnOfBypass(sessionID, providerID, modelID)
      }
      await told.follow(gateway, sessionID)
    },

    event: async ({ event }) => {
      const { part, sessionID } = event.properties ?? {}
      if (part?.type === "step-start") await told.catchUp(gateway, part.sessionID)
      if (event.type === "session.idle") await told.catchUp(gateway, sessionID)
    },

    // OpenCode 1 sends the model only a command's output, so nothing on the wire would tell a failure from a pass.
    "tool.execute.after": async ({ tool }, result) => {
      const code = result?.metadata?.exit
      if (tool === "bash" && Number.isInteger(code)) result.output += `\n\nCommand exited with code ${code}`
    },

    // With this header, the gateway knows that a result without an exit status is OpenCode's own text.
    "chat.headers": async ({ model }, { headers }) => {
      if (gateway && providers[model.providerID]?.options?.baseURL === gateway.baseURL) {
        headers["x-baton-exit-status"] = "1"
      }
    },

    "experimental.session.compacting": async ({ sessionID }, output) => {
      const records = await recordsToKeep(gateway, sessionID)
      if (records) output.context.push(records)
    },
  }
}

// OpenCode 2 calls this. Its toasts come from tui.js.
const setup = async (context) => {
  let gateway

  const reroute = (providers) => {
    gateway = providers.get("baton")?.provider.settings
    for (const name of gateway?.replaces ?? []) {
      if (!providers.get(name)) continue
      providers.update(name, (provider) => {
        provider.settings = { ...provider.settings, baseURL: gateway.baseURL, apiKey: gateway.apiKey ?? "baton" }
      })
    }
  }

  // OpenCode 2 compacts by the smaller of `context` and `input`, so Baton's large `input` alone doesn't hold it off.
  const postponeCompaction = (models) => {
    if (!gateway) return
    for (const { providerID, id } of models.list()) {
      if (models.provider.get(providerID)?.provider.settings?.baseURL !== gateway.baseURL) continue
      const input = models.get(providerID, id).limit.input ?? 0
      const large = Math.max(input, models.get("baton", id)?.limit.input ?? 0)
      models.update(providerID, id, ({ limit }) => {
        if (large > limit.context) limit.context = limit.input = large
      })
    }
  }

  // The configuration is applied after the plugins have been set up, and would undo changes that were made then.
  let applied
  const apply = async () => {
    await context.provider.transform(reroute)
    await context.model.transform(postponeCompaction)
  }
  for (const hook of ["prompt", "experimental.model.resolve"]) {
    await context.session.hook(hook, () => (applied ??= apply()))
  }

  await context.session.hook("compaction", async ({ sessionID, model, system }) => {
    const provider = await context.provider.get({ providerID: model.providerID })
    if (provider.data.settings?.baseURL === gateway?.baseURL) return // the gateway writes the summary itself
    const records = await recordsToKeep(gateway, sessionID)
    if (records) system.push({ type: "text", text: records })
  })
}

export default { id: "baton", server, setup }
