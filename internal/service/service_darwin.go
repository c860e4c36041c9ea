package service

import (
	"os/user"
	"strconv"

	manager "github.com/kardianos/service"
)

// firstAccountID starts the search for a free id. Those below 500 are hidden from the login window.
const firstAccountID = 450

func dataRoot() string { return "/private/var/db/clawtrail" }

// Account is the name of the recorder's account.
func (s Service) Account() string { return "_" + s.Unit() }

func checkManager() error { return nil }

func (s Service) accountCommands() [][]string {
	id := freeID()
	group, account := "/Groups/"+s.Account(), "/Users/"+s.Account()
	var commands [][]string
	for _, property := range [][]string{
		{group, "PrimaryGroupID", id}, {account, "PrimaryGroupID", id}, {account, "NFSHomeDirectory", string(s.Home())},
		{account, "UserShell", "/usr/bin/false"}, {account, "Password", "*"}, {account, "IsHidden", "1"}, {account, "UniqueID", id},
	} {
		commands = append(commands, append([]string{"dscl", ".", "-create"}, property...))
	}
	return commands
}

// freeID returns an id that neither an account nor a group has.
func freeID() string {
	for n := firstAccountID; ; n++ {
		id := strconv.Itoa(n)
		account, _ := user.LookupId(id)
		if group, _ := user.LookupGroupId(id); account == nil && group == nil {
			return id
		}
	}
}

func (s Service) options() manager.KeyValue {
	return manager.KeyValue{"RunAtLoad": true, "LogDirectory": string(s.Home())}
}
