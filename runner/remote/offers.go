package remote

// Offer tells home what this host recalls of the job.
func (g *Guest) Offer(_ None, outcome *Outcome) error {
	return g.inTurn(func() error {
		_, err := g.state.send(g.state.offer(g.recall.state()), nil)
		outcome.fail(err)
		return nil
	})
}

// TakeOffer learns what home recalls.
func (g *Guest) TakeOffer(_ None, outcome *Outcome) error {
	return g.inTurn(func() error {
		outcome.fail(g.state.receive(g.state.takeOffer, nil))
		return nil
	})
}

func (p *Process) askForOffer() error {
	_, err := p.stepWith("Offer", None{}, func() error { return p.state.receive(p.state.takeOffer, nil) })
	return err
}

// makeOffer does nothing if the last offer stands.
func (p *Process) makeOffer() error {
	if state := p.recall.state(); state != p.state.offered {
		return p.sendFor("TakeOffer", None{}, p.state.offer(state), nil)
	}
	return nil
}
