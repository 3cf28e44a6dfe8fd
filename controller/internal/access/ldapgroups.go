package access

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-ldap/ldap/v3"
)

// groups returns none where the directory has no place for them.
func (d *directory) groups(conn *ldap.Conn, user string) (groups []string, err error) {
	switch {
	case d.ActiveDirectory:
		groups, err = d.groupsByMemberDN(conn, user)
	case d.FreeIPA:
		groups, err = d.groupsByFilter(conn, user)
	default:
		groups, err = d.groupsByAccount(conn, user)
	}

	if ldap.IsErrorWithCode(err, ldap.LDAPResultNoSuchObject) {
		return nil, nil
	}
	return groups, err
}

func ofClass(class, attribute, wanted string) string {
	return fmt.Sprintf("(&(%s=%s)(objectClass=%s))", attribute, ldap.EscapeFilter(wanted), class)
}

// leaf returns the value with which a DN starts. What is no DN is returned whole.
func leaf(dn string) string {
	if parsed, err := ldap.ParseDN(dn); err == nil && len(parsed.RDNs) > 0 && len(parsed.RDNs[0].Attributes) > 0 {
		return parsed.RDNs[0].Attributes[0].Value
	}
	return dn
}

func (d *directory) groupsByMemberDN(conn *ldap.Conn, user string) (groups []string, _ error) {
	people, err := search(conn, d.BaseDN, ldap.ScopeWholeSubtree, ofClass(d.PersonType, d.AccountAttribute, user))
	if len(people) != 1 {
		return nil, err
	}

	found, err := search(conn, d.BaseDN, ldap.ScopeWholeSubtree, ofClass(d.GroupClass, "member", people[0].DN))
	for _, entry := range found {
		groups = append(groups, entry.GetEqualFoldAttributeValue("cn"))
	}
	return groups, err
}

func (d *directory) groupsByFilter(conn *ldap.Conn, user string) (groups []string, _ error) {
	found, err := search(conn, cmp.Or(d.GroupBaseDN, d.BaseDN), ldap.ScopeWholeSubtree,
		fill(d.GroupFilter, ldap.EscapeFilter(user)), d.AccountAttribute, d.GroupAttribute)
	for _, entry := range found {
		members := slices.Concat(entry.GetEqualFoldAttributeValues(d.AccountAttribute),
			entry.GetEqualFoldAttributeValues(d.GroupAttribute))
		if slices.ContainsFunc(members, func(member string) bool { return leaf(member) == user }) {
			groups = append(groups, leaf(entry.DN))
		}
	}
	return groups, err
}

// groupsByAccount finds groups that list the user, or the user's own entry, which lists groups.
func (d *directory) groupsByAccount(conn *ldap.Conn, user string) (groups []string, _ error) {
	base := d.BaseDN
	if d.GroupOU != "" {
		base = "ou=" + d.GroupOU + "," + base
	}

	found, err := search(conn, base, ldap.ScopeWholeSubtree, ofClass(d.GroupClass, d.AccountAttribute, user),
		d.AccountAttribute, d.GroupAttribute)
	for _, entry := range found {
		if leaf(entry.DN) == user {
			// The cn of a person, which its owner can often change, names no group.
			for _, group := range entry.GetEqualFoldAttributeValues(d.GroupAttribute) {
				groups = append(groups, leaf(group))
			}
		} else if slices.Contains(entry.GetEqualFoldAttributeValues(d.AccountAttribute), user) {
			groups = append(groups, entry.GetEqualFoldAttributeValue("cn"))
		}
	}
	return groups, err
}
