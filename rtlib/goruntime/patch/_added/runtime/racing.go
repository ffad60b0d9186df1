package runtime

import "unsafe"

// accMeetAll tells the race detector that the caller, which has stopped the
// world, comes after all that any goroutine has done and before all that it will do.
func accMeetAll() {
	if !raceenabled {
		return
	}
	self := getg()
	ignoring := self.raceignore
	self.raceignore = 0
	for _, meet := range [...]func(*g, unsafe.Pointer){racereleasemergeg, raceacquireg} {
		for _, gp := range allgs {
			if status := readgstatus(gp) &^ _Gscan; status != _Gdead && status != _Gdeadextra {
				meet(gp, unsafe.Pointer(&accWorld))
			}
		}
	}
	self.raceignore = ignoring
}

// accMeetLater leaves what an ending goroutine has done for the next accMeetAll.
func accMeetLater() {
	if raceenabled {
		racereleasemerge(unsafe.Pointer(&accWorld))
	}
}
