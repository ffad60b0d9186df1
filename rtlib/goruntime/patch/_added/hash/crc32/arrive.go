package crc32

// accArrive chooses again between instructions and tables, for a job that has come from another CPU.
func accArrive() {
	if updateIEEE != nil && archAvailableIEEE() {
		archInitIEEE()
		updateIEEE = archUpdateIEEE
	} else if updateIEEE != nil {
		updateIEEE = accWithTable(IEEE)
	}
	if updateCastagnoli != nil && archAvailableCastagnoli() {
		archInitCastagnoli()
		updateCastagnoli = archUpdateCastagnoli
	} else if updateCastagnoli != nil {
		updateCastagnoli = accWithTable(Castagnoli)
	}
}

func accWithTable(polynomial uint32) func(uint32, []byte) uint32 {
	table := slicingMakeTable(polynomial)
	return func(crc uint32, p []byte) uint32 { return slicingUpdate(crc, table, p) }
}
