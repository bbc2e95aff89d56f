// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import "./Base.sol";

/// Acts at random in every role, beside a plain model that says which calls must succeed.
contract Handler {
    struct Tree {
        bytes32 root;
        uint256[2] leaves;
        uint256 total;
        uint256 proposedAt;
        uint256 claimableAt;
    }

    Rewards private immutable rewards;
    IERC20 private immutable token;
    Tree[] private stack;
    Tree[] private everProposed;
    uint256[2] public paid;
    uint256 public funded = FUNDS;
    uint256 public taken;
    uint256 public writtenOff;
    bool private paused;
    /// Owed funds were taken, or claims written off, since the last proposal.
    bool public mayBeShort;
    /// How often each kind of call has succeeded.
    mapping(bytes4 => uint256) public successes;

    constructor(Rewards rewards_) {
        (rewards, token) = (rewards_, rewards_.token());
    }

    function propose(uint8 alice, uint8 bob, uint8 kind) public {
        Tree memory last = top();
        Tree memory next;
        next.leaves = [last.leaves[0] + alice, last.leaves[1] + bob];
        if (kind % 8 == 0) next.leaves = [0, last.total + bob];
        if (kind % 8 == 1) next.leaves = [uint256(alice), bob];
        if (kind % 8 == 2 && everProposed.length > 0) next.leaves = everProposed[alice % everProposed.length].leaves;
        next.total = kind % 8 == 3 ? last.total : next.leaves[0] + next.leaves[1];
        next.root = pair(leaf(ALICE, next.leaves[0]), leaf(BOB, next.leaves[1]));
        (next.proposedAt, next.claimableAt) = (time(), time() + rewards.delay());

        bool allowed = !paused && matured() == stack.length && height(next.root) == 0 && next.total >= last.total
            && (next.total - last.total) * 1 days <= EMISSION * (time() - last.proposedAt)
            && next.total <= balance() + counted();
        if (attempt(PUBLISHER, abi.encodeCall(rewards.propose, (next.root, next.total, 0)), allowed)) {
            stack.push(next);
            everProposed.push(next);
            mayBeShort = false;
        }
    }

    function claim(bool bobs, uint8 age) external {
        if (everProposed.length == 0) return;
        Tree memory tree = recent(age);
        (uint256 who, uint256 current, uint256 place) = (bobs ? 1 : 0, matured(), height(tree.root));
        bytes32[] memory proof = new bytes32[](1);
        proof[0] = leaf(bobs ? ALICE : BOB, tree.leaves[1 - who]);
        uint256 total = tree.leaves[who];

        bool allowed = !paused && place > 0 && (place == current || place + 1 == current) && total > paid[who]
            && counted() + total - paid[who] <= stack[current - 1].total && total - paid[who] <= balance();
        if (attempt(THIEF, abi.encodeCall(rewards.claim, (bobs ? BOB : ALICE, total, proof)), allowed)) {
            paid[who] = total;
        }
    }

    function veto(uint8 age) public {
        if (everProposed.length == 0) return;
        bytes32 root = recent(age).root;
        if (attempt(GUARDIAN, abi.encodeCall(rewards.veto, (root)), height(root) > matured())) {
            stack.pop();
            vm.assertEq(rewards.publisher(), address(0));
            attempt(OWNER, abi.encodeCall(rewards.setPublisher, (PUBLISHER)), true);
        }
    }

    /// A root is pending so briefly that a veto at a random moment seldom meets one.
    function proposeAndVeto(uint8 alice, uint8 bob, uint8 kind) external {
        propose(alice, bob, kind);
        veto(0);
    }

    function withdraw(uint8 age) external {
        if (everProposed.length == 0) return;
        bytes32 root = recent(age).root;
        if (attempt(OWNER, abi.encodeCall(rewards.withdrawRoot, (root)), height(root) > 0)) {
            while (height(root) > 0) stack.pop();
        }
    }

    function writeOff(uint8 amount) external {
        if (attempt(OWNER, abi.encodeCall(rewards.writeOff, (amount)), amount <= counted())) {
            writtenOff += amount;
            mayBeShort = true;
        }
    }

    function take(uint8 amount) external {
        bool surplus = amount == 0 || amount + owed() <= balance();
        if (attempt(OWNER, abi.encodeCall(rewards.take, (amount)), surplus || paused && amount <= balance())) {
            taken += amount;
            mayBeShort = mayBeShort || !surplus;
        }
    }

    function fund(uint8 amount) external {
        token.transfer(address(rewards), amount);
        funded += amount;
    }

    function wait(uint16 duration) external {
        skip(duration % (2 * DELAY));
    }

    function changeTerms(uint8 choice) external {
        attempt(OWNER, abi.encodeCall(rewards.setDelay, (choice % 3 * DELAY / 2)), true);
        if (paused || choice % 5 == 0) {
            attempt(OWNER, abi.encodePacked(paused ? rewards.unpause.selector : rewards.pause.selector), true);
            paused = !paused;
        }
    }

    function checkStack() external view {
        Rewards.State memory state = rewards.state();
        uint256 current = matured();
        vm.assertEq(state.rootCount, stack.length);
        vm.assertEq(state.pending.root, current < stack.length ? top().root : bytes32(0));
        vm.assertEq(state.current.root, current > 0 ? stack[current - 1].root : bytes32(0));
        vm.assertEq(state.previous.root, current > 1 ? stack[current - 2].root : bytes32(0));
        for (uint256 i; i < stack.length; i++) {
            vm.assertEq(rewards.rootAt(i).root, stack[i].root);
            assert(i == 0 || rewards.rootAt(i).total >= rewards.rootAt(i - 1).total);
        }
    }

    function balance() public view returns (uint256) {
        return funded - taken - paid[0] - paid[1];
    }

    function counted() public view returns (uint256) {
        return paid[0] + paid[1] - writtenOff;
    }

    function promised() public view returns (uint256) {
        return top().total;
    }

    function owed() public view returns (uint256) {
        return top().total >= counted() ? top().total - counted() : top().total;
    }

    function attempt(address caller, bytes memory data, bool allowed) private returns (bool done) {
        vm.prank(caller);
        bytes memory reason;
        (done, reason) = address(rewards).call(data);
        require(done == allowed, "the contract and the model differ");
        require(bytes4(reason) != bytes4(keccak256("Panic(uint256)")), "a refusal has no name");
        if (done) successes[bytes4(data)]++;
    }

    function top() private view returns (Tree memory tree) {
        tree.proposedAt = START;
        if (stack.length > 0) tree = stack[stack.length - 1];
    }

    function recent(uint8 age) private view returns (Tree memory) {
        uint256 back = age % 2 == 0 ? 0 : age / 2 % 4;
        return everProposed[everProposed.length - 1 - back % everProposed.length];
    }

    function matured() private view returns (uint256 count) {
        for (uint256 i; i < stack.length; i++) {
            if (stack[i].claimableAt <= time()) count++;
        }
    }

    function height(bytes32 root) private view returns (uint256 found) {
        for (uint256 i; i < stack.length; i++) {
            if (stack[i].root == root) found = i + 1;
        }
    }

    function time() private view returns (uint256) {
        return vm.getBlockTimestamp();
    }
}

contract InvariantsTest is Base {
    struct Target {
        address addr;
        bytes4[] selectors;
    }

    Handler private handler;
    bytes4[] private actions;

    function setUp() public override {
        super.setUp();
        handler = Handler(vm.deployCode("Invariants.t.sol:Handler", abi.encode(rewards)));
        token.transfer(address(handler), 2 ** 128);
        actions = [Handler.veto.selector, Handler.withdraw.selector, Handler.writeOff.selector];
        actions.push(Handler.proposeAndVeto.selector);
        actions.push(Handler.take.selector);
        actions.push(Handler.fund.selector);
        actions.push(Handler.changeTerms.selector);
        // More often than the rest, so that the stack grows.
        for (uint256 i; i < 3; i++) {
            actions.push(Handler.propose.selector);
            actions.push(Handler.claim.selector);
            actions.push(Handler.wait.selector);
        }
    }

    function targetContracts() external view returns (address[] memory targets) {
        targets = new address[](1);
        targets[0] = address(handler);
    }

    function targetSelectors() external view returns (Target[] memory targets) {
        targets = new Target[](1);
        targets[0] = Target(address(handler), actions);
    }

    function invariant_theContractMatchesTheModel() public view {
        handler.checkStack();
        uint256 balance = token.balanceOf(address(rewards));
        vm.assertEq(balance, handler.balance());
        vm.assertEq(rewards.totalClaimed(), handler.counted());
        vm.assertEq(token.balanceOf(ALICE), handler.paid(0));
        vm.assertEq(token.balanceOf(BOB), handler.paid(1));
        vm.assertEq(rewards.claimed(ALICE), handler.paid(0));
        vm.assertEq(token.balanceOf(THIEF), 0);
        vm.assertEq(rewards.surplus(), balance > handler.owed() ? balance - handler.owed() : 0);
        require(handler.mayBeShort() || balance + handler.counted() >= handler.promised(), "what is owed is not funded");
    }

    /// Runs in which everything was refused would prove nothing. The fuzzer's runs vary in spite of its seed,
    /// and one may lack a rare action by chance, so a fixed walk shows that the handler reaches them.
    function test_aFixedWalkReachesEveryPayingAndUndoingAction() public {
        for (uint256 step; step < 500; step++) {
            bytes32 drawn = keccak256(abi.encode(step));
            bytes4 action = actions[uint8(drawn[0]) % actions.length];
            uint256 first = uint16(bytes2(drawn << 8));
            if (action != Handler.wait.selector) first %= action == Handler.claim.selector ? 2 : 256;
            bytes memory data = abi.encodeWithSelector(action, first, uint8(drawn[3]), uint8(drawn[4]));
            (bool done,) = address(handler).call(data);
            require(done, "the contract and the model differ");
            invariant_theContractMatchesTheModel();
        }
        require(handler.successes(Rewards.claim.selector) > 0, "no claim");
        require(handler.successes(Rewards.veto.selector) > 0, "no veto");
        require(handler.successes(Rewards.withdrawRoot.selector) > 0, "no withdrawal");
    }
}
