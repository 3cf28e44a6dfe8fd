package bus

import "github.com/nats-io/nats.go"

// fullDiskSubject carries the name of a controller whose disk is full. It needs no store, unlike a lease.
const fullDiskSubject = controlPrefix + "full_disk"

// ReportFullDisk tells the controllers that the named one cannot write.
func (c *Control) ReportFullDisk(controller string) error {
	return c.Conn.Publish(fullDiskSubject, []byte(controller))
}

// OnFullDisk passes on each such report, for as long as the connection lasts.
func (c *Control) OnFullDisk(heard func(controller string)) error {
	_, err := c.Conn.Subscribe(fullDiskSubject, func(msg *nats.Msg) { heard(string(msg.Data)) })
	return err
}
