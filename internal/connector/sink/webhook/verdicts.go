package webhook

import "sync"

// rememberedVerdicts is more than the requests that one batch can take, were every event refused.
const rememberedVerdicts = 4 * maxBatchSize

// verdicts caches the endpoint's latest answers by message id: the reason for a refusal, or "" for success.
//
// A batch needs several requests if it has a refused event, or several events of one record. The engine repeats a failed batch
// from its start. Without this cache, an endpoint that throttles the last request would get the earlier ones for ever.
type verdicts struct {
	mu           sync.Mutex
	newer, older map[string]string
}

func (v *verdicts) get(id string) (reason string, known bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	reason, known = v.newer[id]
	if !known {
		reason, known = v.older[id]
	}
	return reason, known
}

func (v *verdicts) put(id, reason string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.newer == nil || len(v.newer) == rememberedVerdicts {
		v.older, v.newer = v.newer, map[string]string{}
	}
	v.newer[id] = reason
}

func (v *verdicts) forget(ids []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, id := range ids {
		delete(v.newer, id)
		delete(v.older, id)
	}
}
