package function

import "github.com/brinemesh/brine/internal/lang/value"

// Keywords returns what **kwargs collected. In a direct call it adds the
// __pub_* keywords with which Salt describes the job.
func (c *Call) Keywords() *value.Dict {
	keywords := c.Args.Extra.Copy()
	if c.Direct {
		for key, v := range c.Job.Description.All() {
			keywords.Set("__pub_"+value.Text(key), value.Clone(v))
		}
	}
	return keywords
}
