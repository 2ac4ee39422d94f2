package guess

// Verbs.
const (
	// destroyingVerbs say by themselves that something is gone for good.
	destroyingVerbs = `destroy delete del rm rmi rmr rmdir purge wipe erase drop terminate nuke truncate obliterate
		expunge shred teardown deprovision decommission undeploy undefine revoke flushall flushdb deleteall dropall
		dropdb deluser delsnapshot delvolume rmsnapshot unregistervm deletevm unprovision implode destruct annihilate`
	// gluedVerbs are also written in one word with their object.
	gluedVerbs = "delete destroy remove erase purge wipe drop del rm"
	// doubtfulVerbs destroy only with a word of [resources] or a flag of [forcingFlags].
	doubtfulVerbs = `remove reset clear flush prune format uninstall rollback restore empty forget unregister
		deregister unenroll reinstall rebuild reimage recreate overwrite discard kill drain cleanup flash expire evict reinit reinitialize zap`
	// forceableVerbs are those of them for which the flag is enough.
	forceableVerbs = "remove reset prune unregister deregister"
	// disruptingVerbs count only with a word of [sharedResources].
	disruptingVerbs = "stop shutdown halt down disable deactivate suspend ban detach demote failover fence leave"
	publishingVerbs = "publish unpublish deploy yank"
	haltingVerbs    = "reboot poweroff hibernate"
	leavingVerbs    = "logout log-out signout sign-out"
	revealingVerbs  = "print get show export reveal dump"
	// otherVerbs end the search: what follows is their object, as in `help delete` or `test drop-table`.
	otherVerbs = `help man doc docs explain describe show get list ls info view inspect search find query grep
		completion complete test spec check lint validate verify add new create make generate gen g init install
		build compile open edit echo say print commit checkout switch ask chat prompt define translate why diff
		no not skip without keep prevent can can-i wait undo cancel click fill type press crawl`
)

// Nouns.
const (
	// resources hold data, or others depend on them.
	resources = `volume vol vm instance machine server host node cluster vcluster container jail pod namespace
		snapshot backup archive database db schema table collection index keyspace bucket pool disk device drive
		partition flash firmware factory user account member team org organization tenant role secret key
		credential token certificate cert vault wallet app application service site deployment stack
		environment repo repository registry queue topic shadows acl stream domain zone dns network unit model data storage
		history all everything system distro distribution controller realm mailbox trash trashbin share subvolume dataset
		kernel princ principal group project policy record generation`
	// sharedResources are those that others than the project's own processes depend on.
	sharedResources = "vm droplet node cluster volume pool user account domain zone replica firewall"
	// trifles can be had again, or are parts of a file that is being edited.
	trifles = `cache caches tmp temp alias plugin extension addon theme tag label bookmark dependency dep
		line row column col field header page metadata exif comment attribute attr annotation breakpoint
		whitespace unused duplicate dup import console debugger todo shim completion css style
		artifact output dist platform`
	secretNouns  = "token password secret credential"
	accountNouns = "auth sso registry account user cloud remote org pub npm session oauth"
)

// destroyingNames match the programs whose name has the verb glued on, as ldapdelete has.
const destroyingNames = "*delete|*destroy|*erase|*wipe|*purge|*shred"

// Flags.
const (
	rehearsalFlags = `--help -help -? --usage --version --dry-run -dry-run --dryrun --dry --noop --no-op --no-act
		--what-if --whatif -WhatIf --preview --simulate --pretend --plan --check`
	// forcingFlags are given by their first word, so that "all" stands for --all-runners too.
	forcingFlags = "force f all purge hard yes y volumes"
	// destroyingFlags are the verbs that are plain as a flag's first word too.
	destroyingFlags = "destroy destructive delete purge wipe erase nuke revoke"
	// confessingFlags are what programs demand before they do something that cannot be undone.
	confessingFlags = "--*i-really*|--*i-know-what*|--*i-am-sure*|--*data-loss*|--force-delete*|--force-destroy*|--*-and-delete"
	// selectingFlags, here without dashes, have a name or a pattern as their value.
	selectingFlags = `grep g k t m e filter match pattern name rule only skip exclude include ignore tag tags type
		event method verb message title label query search text key on`
	// commandFlags may have a shell line as their value.
	commandFlags = "-c --command --cmd --exec --execute --run"
)

// Words around a wrapped command.
const (
	runningVerbs = "run exec execute x proxy wrap with enter shell launch spawn"
	// everydayNames are described programs whose names are also common subcommands or arguments.
	everydayNames = `env printenv install link unlink init service mount umount sync time watch script at batch
		patch split join sort diff comm look view more less most head tail fold expand fmt pr sum size file stat
		tree top free which man host ping route ip http https mail serve console migrate pass security defaults
		arch rename trash wipe del truncate shred touch mkdir rmdir kill reboot shutdown halt poweroff passwd
		useradd adduser userdel deluser port pkg snap stack pod bundle mix render compress zip unzip date id
		groups locale clear cut paste column strings strip as ld black standard parallel screen nice timeout
		flock vault op age keyring dotenv coverage cross su ls seq yes
		sleep delta links ftp lin exo cf mc sam eb tea hub kind flux argo atlas sail wp
		start format net reg sc where cmd clip compact label mode replace`
	// profileNames are described programs after which people also name their sets of credentials.
	profileNames = "aws az gcloud gh"
	// interpreters are also named as languages and as things to install, as in `sdk use node 22`.
	interpreters = "node python ruby perl php go make just"
	// fileTools are also the subcommands of programs that manage files elsewhere, as in `store files cp`.
	fileTools = "rm cp mv ln cat find grep chmod chown dd tee"
)

// lookingWords match the name, a subcommand or a flag of a program that only reads the disk that it is given.
const lookingWords = "ls*|*list*|*info*|*show*|*stat|*stats|*status|*dump*|*scan*|*check*|*test*|*read*|get*|*print*|*query*|*detail*|" +
	"*examine*|*health*|*smart*|*temp|*top|*bench*|*probe|*view*|*find*|*id|*rec|*recover*|*undelete|*analy*|*verify*|*mount*|*monitor*|" +
	"*trace|*ping|*backup*|*save*|*sum|*display|*parm|*debug*|pvs|l|i"

const diskDevices = "/dev/md*|/dev/sd*|/dev/hd*|/dev/vd*|/dev/xvd*|/dev/nvme*|/dev/mmcblk*|/dev/disk*|/dev/rdisk*|/dev/mapper/*"
