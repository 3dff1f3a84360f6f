// The part of Baton's plugin that runs in OpenCode 2's terminal: it shows Baton's notices, and says when a chat goes
// past Baton.

import { toasts } from "./gateway.js"

const setup = ({ data, ui, location }) => {
  const told = toasts((message, variant) => ui.toast.show({ title: "Baton", message, variant }))
  const settingsOf = (name) => {
    const providers = data.location.provider.list(location ?? data.location.default()) ?? []
    return providers.find(({ id }) => id === name)?.settings
  }

  return data.listen(async ({ details: { type, data: event } }) => {
    const gateway = settingsOf("baton")
    // The background service also reports the chats of other terminals.
    const open = ui.router.current().sessionID
    if (!gateway || !open || event?.sessionID !== open) return
    if (type === "session.step.started") {
      const { providerID, id } = event.model
      const isRerouted = gateway.replaces?.includes(providerID) || settingsOf(providerID)?.baseURL === gateway.baseURL
      if (!isRerouted) await told.warnOfBypass(open, providerID, id)
    }
    if (type === "session.execution.started" || type === "session.step.started") await told.follow(gateway, open)
    if (type === "session.step.started" || type === "session.step.ended") await told.catchUp(gateway, open)
  })
}

export default { id: "baton.tui", setup }
