package bus

// Age makes a draft as old as one that took a slow line many minutes.
func (d *Draft) Age() { d.renewAfter = 0 }
