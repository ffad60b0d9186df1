package queue

// A Presence says whether the controller hears from a host.
type Presence string

// The presences.
const (
	Up Presence = "up"
	// Silent hosts may still run jobs.
	Silent Presence = "silent"
	// Down hosts have let their lease end.
	Down Presence = "down"
)

// A HostView shows a host to users.
type HostView struct {
	Name     string   `json:"name"`
	Address  string   `json:"address"`
	State    Presence `json:"state"`
	Draining bool     `json:"draining"`
	// Controller marks the host that makes the decisions.
	Controller bool   `json:"controller"`
	Platform   string `json:"platform"`
	Slots      uint64 `json:"slots"`
	// Running counts the slots in use, and Homed the running jobs whose home it is.
	Running uint64   `json:"running"`
	Homed   int      `json:"homed"`
	Shared  []string `json:"shared,omitempty"`
}
